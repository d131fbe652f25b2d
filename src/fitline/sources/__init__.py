"""Tables of any kind as blocks of columns, and the engines that map over them."""
