"""What a workflow declares, joined to what its runs did."""

from .linking import link

__all__ = ["link"]
