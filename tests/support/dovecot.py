"""A real IMAP server on free loopback ports, with one user and a certificate of its own."""

import contextlib
import getpass
import grp
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.engines import free_port, wait_listening

USER, PASSWORD = "reader@example.com", "pond water"


@dataclass
class Dovecot:
    port: int
    tls_port: int
    certificate: Path


def _configuration(folder, server, version):
    root = os.getuid() == 0
    me, group = getpass.getuser(), grp.getgrgid(os.getgid()).gr_name
    owner, owner_group = ("nobody", "nogroup") if root else (me, group)
    if version.startswith("2.3"):
        particular = f"""
            ssl_cert = <{server.certificate}
            ssl_key = <{folder}/key.pem
            mail_location = maildir:{folder}/mail/box
            passdb {{
              driver = passwd-file
              args = {folder}/users
            }}
            userdb {{
              driver = static
            }}"""
    else:
        particular = f"""
            dovecot_config_version = 2.4.0
            dovecot_storage_version = 2.4.0
            ssl_server_cert_file = {server.certificate}
            ssl_server_key_file = {folder}/key.pem
            mail_driver = maildir
            mail_path = {folder}/mail/box
            passdb passwd-file {{
              passwd_file_path = {folder}/users
            }}
            userdb static {{
            }}"""
    accounts = f"default_login_user = {me}\ndefault_internal_user = {me}\ndefault_internal_group = {group}"
    return f"""{particular}
        {"" if root else accounts}
        base_dir = {folder}/run
        state_dir = {folder}/run
        log_path = {folder}/log
        protocols = imap
        listen = 127.0.0.1
        auth_mechanisms = plain {"xoauth2" if version.startswith("2.3") else ""}
        auth_failure_delay = 0
        mail_uid = {owner}
        mail_gid = {owner_group}
        first_valid_uid = 1
        service anvil {{
          chroot =
          unix_listener anvil-auth-penalty {{
            mode = 0
          }}
        }}
        service imap-login {{
          chroot =
          inet_listener imap {{
            port = {server.port}
          }}
          inet_listener imaps {{
            port = {server.tls_port}
          }}
        }}
    """


def _program():
    return shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")


def version():
    return subprocess.run([_program(), "--version"], capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def dovecot():
    # Not under pytest's folder, which Dovecot's unprivileged processes may not enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "mail").mkdir()
        (folder / "mail").chmod(0o777)
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        server = Dovecot(free_port(), free_port(), folder / "certificate.pem")
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pond -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", folder / "key.pem", "-out", server.certificate]
        subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
        (folder / "dovecot.conf").write_text(_configuration(folder, server, version()).lstrip())
        with subprocess.Popen([_program(), "-F", "-c", folder / "dovecot.conf"]) as process:
            try:
                wait_listening(process, server.port)
                yield server
            finally:
                process.terminate()
