"""The linear algebra that the solvers share: sparse products, shrinking and ridge regression."""
