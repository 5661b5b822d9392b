"""From a stored data set to the splits and matrices that learners see."""
