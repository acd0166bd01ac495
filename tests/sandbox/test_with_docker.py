import os
import shutil
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/with-docker"


def test_nests_and_passes_on_arguments_input_and_status(base_image):
    command = ["sh", "-c", 'echo "$WORKUP_BASE_IMAGE $WORKUP_BUILD_NETWORK $0"; cat; exit 7', "a  b"]
    env = os.environ | {"WORKUP_BUILD_NETWORK": "none"}
    result = subprocess.run([SCRIPT, SCRIPT, *command], input="in", env=env, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (7, f"{base_image} none a  b\nin", "")


def test_names_what_to_install_where_it_cannot(tmp_path):
    for tool in ("bash", "id"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    result = subprocess.run([SCRIPT, "id"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (3, "")
    assert "Install Docker" in result.stderr
