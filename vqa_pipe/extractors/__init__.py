"""Pixels to arrays: regions, frames and motion, their weights, and the runtime that runs them."""
