"""Which of the project's functions ran."""

import os
import sys

IS_FUNCTION = 1  # CO_OPTIMIZED, which the bodies of modules and classes lack
TOOL = 4  # A sys.monitoring slot that debuggers, profilers and coverage.py leave free


class Calls:
    def __init__(self, root):
        self._root = root + "/"
        self._codes = {}
        self._paths = {}
        self._profiler = None
        if hasattr(sys, "monitoring"):
            sys.monitoring.use_tool_id(TOOL, "workup")
            sys.monitoring.register_callback(TOOL, sys.monitoring.events.PY_START, self._note_once)
        else:
            import _lsprof
            import threading

            self._profiler = _lsprof.Profiler(subcalls=False, builtins=False)
            threading.setprofile(self._note_in_thread)

    def start(self):
        if self._profiler:
            self._profiler.enable()
        else:
            sys.monitoring.set_events(TOOL, sys.monitoring.events.PY_START)
            sys.monitoring.restart_events()

    def stop(self):
        """By path, the first lines of the functions that ran since the start."""
        if self._profiler:
            self._profiler.disable()
            self._codes.update((id(entry.code), entry.code) for entry in self._profiler.getstats())
            self._profiler.clear()
        else:
            sys.monitoring.set_events(TOOL, 0)
        codes, self._codes, lines = list(self._codes.values()), {}, {}
        for code in codes:
            if getattr(code, "co_flags", 0) & IS_FUNCTION and not code.co_name.startswith("<"):
                lines.setdefault(self._path(code.co_filename), []).append(code.co_firstlineno)
        lines.pop(None, None)
        return lines

    def _path(self, filename):
        if filename not in self._paths:
            path = os.path.normpath(os.path.join(self._root, filename))
            ours = path.startswith(self._root) and path.endswith(".py") and "/site-packages/" not in path
            self._paths[filename] = path[len(self._root) :] if ours else None
        return self._paths[filename]

    def _note_once(self, code, _offset):
        # By identity, since the same function in two files compares equal.
        self._codes[id(code)] = code
        return sys.monitoring.DISABLE

    def _note_in_thread(self, frame, _event, _argument):
        self._codes[id(frame.f_code)] = frame.f_code
