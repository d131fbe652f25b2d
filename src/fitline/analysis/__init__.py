"""What follows from an estimate: tests, predictions and the like. Nothing here formats."""
