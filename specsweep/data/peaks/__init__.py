"""Finding the periods that a data set really has."""
