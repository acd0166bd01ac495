import pytest

from workup.repo.secrets import is_credential


@pytest.mark.parametrize(
    "path",
    [
        *(".env", ".ENV.local", "app/.env_prod", "deploy/id_rsa", "prod.tfvars.json"),
        *(".env~", ".npmrc.bak", "secrets.yaml.old", "tls.key.orig", "terraform.tfstate.backup"),
    ],
)
def test_credentials_and_their_backups_are_known(path):
    assert is_credential(path)


@pytest.mark.parametrize("path", ["secrets.py", "secrets.py.bak", ".env.example", "id_rsa.pub", "env.json"])
def test_code_and_templates_are_not(path):
    assert not is_credential(path)
