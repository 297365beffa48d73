"""The solver to deploy, from a saved run or from a race on the user's data."""
