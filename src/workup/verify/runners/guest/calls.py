"""Which of the project's functions ran."""

import os
import sys
from types import CodeType, FrameType
from typing import Any, Dict, List

IS_FUNCTION = 1  # CO_OPTIMIZED, which the bodies of modules and classes lack
TOOL = 4  # A sys.monitoring slot that debuggers, profilers and coverage.py leave free
MONITORING: Any = getattr(sys, "monitoring", None)


class Calls:
    def __init__(self, root: str) -> None:
        self._root = root + "/"
        self._codes: Dict[int, Any] = {}
        self._paths: Dict[str, str] = {}
        self._profiler = None
        if MONITORING:
            MONITORING.use_tool_id(TOOL, "workup")
            MONITORING.register_callback(TOOL, MONITORING.events.PY_START, self._note_once)
        else:
            import _lsprof
            import threading

            self._profiler = _lsprof.Profiler(subcalls=False, builtins=False)
            threading.setprofile(self._note_in_thread)

    def start(self) -> None:
        if self._profiler:
            self._profiler.enable()
        else:
            MONITORING.set_events(TOOL, MONITORING.events.PY_START)
            MONITORING.restart_events()

    def stop(self) -> Dict[str, List[int]]:
        """By path, the first lines of the functions that ran since the start."""
        if self._profiler:
            self._profiler.disable()
            self._codes.update((id(entry.code), entry.code) for entry in self._profiler.getstats())
            self._profiler.clear()
        else:
            MONITORING.set_events(TOOL, 0)
        codes, self._codes = list(self._codes.values()), {}
        lines: Dict[str, List[int]] = {}
        for code in codes:
            if getattr(code, "co_flags", 0) & IS_FUNCTION and not code.co_name.startswith("<"):
                lines.setdefault(self._path(code.co_filename), []).append(code.co_firstlineno)
        lines.pop("", None)
        return lines

    def _path(self, filename: str) -> str:
        if filename not in self._paths:
            path = os.path.normpath(os.path.join(self._root, filename))
            ours = path.startswith(self._root) and path.endswith(".py") and "/site-packages/" not in path
            self._paths[filename] = path[len(self._root) :] if ours else ""
        return self._paths[filename]

    def _note_once(self, code: CodeType, _offset: int) -> object:
        # By identity, since the same function in two files compares equal.
        self._codes[id(code)] = code
        return MONITORING.DISABLE

    def _note_in_thread(self, frame: FrameType, _event: str, _argument: object) -> None:
        self._codes[id(frame.f_code)] = frame.f_code
