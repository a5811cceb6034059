"""Shows frames on the screen."""

import os
import sys
import time

import cv2
import numpy as np

from mmuav.errors import InputError

TITLE = "mmuav (q to stop)"
QUIT_KEYS = (ord("q"), 27)


class Window:
    """A window on the screen.

    Args:
        paced: Hold each frame for its own duration, so that a recording plays at its true speed.
        name: Tells it from other windows.
    """

    def __init__(self, paced: bool = True, name: str = "") -> None:
        # Without a display, Qt ends the process instead of raising an error.
        displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        if sys.platform == "linux" and not any(map(os.environ.get, displays)):
            raise InputError("--show: there is no display")
        self._title = f"{name} - {TITLE}" if name else TITLE
        try:
            cv2.namedWindow(self._title)
        except cv2.error:
            raise InputError("--show: this build of OpenCV has no windows") from None
        self.paced = paced
        self.dismissed = False
        self._shown_at = 0.0

    def show(self, picture: np.ndarray, duration: float) -> bool:
        """Show a BGR image. False once the user has pressed q or Esc."""
        cv2.imshow(self._title, picture)
        wait = self._shown_at + duration - time.monotonic() if self.paced else 0
        self.dismissed = cv2.waitKey(max(1, round(wait * 1000))) in QUIT_KEYS
        self._shown_at = time.monotonic()
        return not self.dismissed
