"""`field`'s tracker, retrained without the appearance term of METM."""

_base_ = "../context-aware_field_public.py"
model = dict(tracker=dict(metm=dict(appearance=False)))
