"""One model, fitted to all the rows, to print and to predict with."""
