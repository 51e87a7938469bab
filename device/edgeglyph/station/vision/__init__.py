"""From frames to one decision for each visit. Nothing here touches a clock, a disk or a network."""
