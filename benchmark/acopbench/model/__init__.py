"""The data model: the output of every parser and the input of every metric."""
