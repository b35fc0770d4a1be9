"""Savanna, a sealed-bid card game. This is an ordinary game folder, which uses only the public interface."""

from .game import Savanna

__all__ = ["Savanna"]
