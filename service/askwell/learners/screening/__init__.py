"""The learner that `auto` stands for when there is a class to `find`."""
