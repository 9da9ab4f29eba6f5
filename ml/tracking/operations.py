"""The tracker study, as the interfaces see it."""

from ml.core.operation import Study

study = Study("tracker", "Tracker", "Follow moving subjects in a video, or with a pan-tilt camera.")
