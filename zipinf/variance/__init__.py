"""Independent units, and the variances, degrees of freedom and laws that follow from them."""
