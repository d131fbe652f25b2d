"""The public functions. They only wire and delegate."""
