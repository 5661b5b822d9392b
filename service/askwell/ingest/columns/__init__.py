"""What a table's columns mean, and the features and labels that follow from it."""
