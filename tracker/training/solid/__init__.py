"""Everything that makes the 3D shape model: its labels, its pictures, its prior and its nets."""
