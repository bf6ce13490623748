"""Region CER: a pure function of a page's boxes and predicted words."""
