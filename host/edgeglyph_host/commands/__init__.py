"""One module for each subcommand of `host`. Each imports late what only it needs, so that only training needs torch."""
