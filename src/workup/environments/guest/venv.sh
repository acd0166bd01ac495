# Makes `python` an environment that pip may install into, at $prefix. $version is the one to prefer.
launcher() {
    # Gives the module $1 a program, run by the Python at $2 or by ours. The image's own would use another.
    if [ ! -e "$prefix/bin/$1" ]; then
        printf '#!/bin/sh\nexec "%s/bin/python" -m %s "$@"\n' "${2-$prefix}" "$1" > "$prefix/bin/$1"
        chmod +x "$prefix/bin/$1"
    fi
}
interpreter=$(command -v python || command -v python3 || true)
if [ -n "$interpreter" ]; then
    own='import os, sys; sys.exit(sys.prefix == sys.base_prefix and not os.environ.get("CONDA_PREFIX"))'
    if ! "$interpreter" -c "$own"; then
        if "python$version" -c '' 2>/dev/null; then interpreter=python$version; fi
        # It sees the image's packages, pip among them where there is one, which saves seconds.
        "$interpreter" -m venv --system-site-packages --without-pip /opt/workup/venv
        . /opt/workup/venv/bin/activate
    fi
    prefix=$(python -c 'import sys; print(sys.prefix)')
    if ! python -c 'import pip' 2>/dev/null; then
        # Debian's ensurepip works only inside a virtual environment.
        python -m ensurepip --default-pip >/dev/null
    fi
    # An older pip cannot install most projects as editable.
    python -c 'import pip, sys; sys.exit(int(pip.__version__.split(".")[0]) < 21)' || python -m pip install -U pip
    launcher pip
    export VIRTUAL_ENV="$prefix" UV_PROJECT_ENVIRONMENT="$prefix"
    keep PATH VIRTUAL_ENV UV_PROJECT_ENVIRONMENT
fi
