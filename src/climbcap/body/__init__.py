"""The body model: one skinning implementation for the default body and for SMPL files."""
