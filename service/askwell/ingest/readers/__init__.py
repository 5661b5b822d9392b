"""One reader for each format. Libraries do the parsing; the readers say what was found where."""
