"""Adapters for the data files of SPSS, Stata and R."""
