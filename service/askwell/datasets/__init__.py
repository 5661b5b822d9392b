"""From files to data sets, and from data sets to splits and features."""
