"""The driver of `./dev bench`: it runs the same programs on several MPIs in turn, and compares them."""
