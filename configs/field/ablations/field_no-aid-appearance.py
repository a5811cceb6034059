"""`field`'s tracker, retrained without the appearance term of AID."""

_base_ = "../context-aware_field_public.py"
model = dict(tracker=dict(aid=dict(appearance=False)))
