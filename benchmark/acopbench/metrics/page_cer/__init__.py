"""Page CER: the edit distance from the predicted text to the truth boxes, minimized over box orders."""
