"""Strategies that locate a boundary by bisection, among rows or with synthesized points."""
