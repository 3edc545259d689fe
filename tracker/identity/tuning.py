"""The tuned numbers of the id rules. A similarity is the product of two descriptors."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class IdentityTuning:
    capacity: int = 40  # descriptors kept of one person
    novel: float = 0.88  # a descriptor that is less similar than this to all kept ones is kept too
    # The similarity that gives a head an old id:
    nearby: float = 0.38  # where and when it is expected
    anywhere: float = 0.58
    clearly: float = 0.2  # more is asked when both have been seen clearly and from the front
    emerging: float = 0.5  # but not of a head that comes out from behind another, within this displacement
    lead: float = 0.05  # by which the best match must beat the next
