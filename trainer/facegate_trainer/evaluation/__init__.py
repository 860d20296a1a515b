"""Measuring recipes, bundles and face networks on people whom they never saw.

A protocol turns photos into an `Experiment`: who trains, who enrols, and who claims to be whom.
A system scores its claims, `results` turns the scores into error rates, and `report` shows them.
"""
