"""Debian's slapd on the lab's controller, with TLS from an authority of its own."""

import shlex

BASE = "dc=lab,dc=test"
ADMIN = f"cn=admin,{BASE}"
PASSWORD = "s3cr3t of #the = directory"
CONF = f"""
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
objectclass ( 1.3.6.1.4.1.24552.500.1.1.2.0 NAME 'ldapPublicKey' AUXILIARY MAY sshPublicKey )
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile /srv/ldap/server.pem
TLSCertificateKeyFile /srv/ldap/server.key
database mdb
suffix {BASE}
directory /srv/ldap/data
rootdn {ADMIN}
rootpw "{PASSWORD}"
access to * by users read by * auth
"""
UNIT = """[Service]
ExecStart=/usr/sbin/slapd -d 0 -f /srv/ldap/slapd.conf -h "ldap:/// ldaps:///"
"""
CERTIFICATES = """
cd /srv/ldap; new="openssl req -x509 -newkey rsa:2048 -nodes -days 2"
for name in ca other-ca; do $new -subj /CN=$name -keyout $name.key -out $name.pem; done
$new -subj /CN=ctl -addext subjectAltName=DNS:ctl -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key \
    -keyout server.key -out server.pem
"""


class Directory:
    def __init__(self, cluster, public_key):
        self.cluster, self.public_key = cluster, public_key
        cluster.install("ctl", "slapd ldap-utils")
        cluster.write("ctl", "/srv/ldap/slapd.conf", CONF, "600")
        cluster.write("ctl", "/etc/systemd/system/lab-slapd.service", UNIT)
        cluster.root("ctl", "systemctl stop lab-slapd; systemctl disable --now slapd; rm -rf /srv/ldap/data")
        cluster.root("ctl", f"mkdir /srv/ldap/data; [ -e /srv/ldap/ca.pem ] || {{ {CERTIFICATES} }}")
        self.start()
        self._change(f"dn: {BASE}\nobjectClass: domain\ndc: lab")

    def start(self):
        self.cluster.root("ctl", "systemctl start lab-slapd; until ldapwhoami -x; do sleep .2; done")

    def stop(self):
        self.cluster.root("ctl", "systemctl stop lab-slapd")

    def authority(self, name="ca"):
        return self.cluster.root("ctl", f"cat /srv/ldap/{name}.pem")

    def add_user(self, name, uid, gid):
        classes = "".join(f"objectClass: {each}\n" for each in ("account", "posixAccount", "ldapPublicKey"))
        ids = f"uidNumber: {uid}\ngidNumber: {gid}\nhomeDirectory: /home/{name}"
        self._change(f"dn: uid={name},{BASE}\n{classes}cn: {name}\n{ids}\nsshPublicKey: {self.public_key}")

    def add_group(self, name, gid, *members):
        self._change(f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ngidNumber: {gid}")
        self.set_members(name, *members)

    def set_members(self, group, *members):
        listed = "".join(f"\nmemberUid: {name}" for name in members)
        self._change(f"dn: cn={group},{BASE}\nchangetype: modify\nreplace: memberUid{listed}")

    def delete_user(self, name):
        self._change(f"dn: uid={name},{BASE}\nchangetype: delete")

    def _change(self, ldif):
        self.cluster.root("ctl", f"echo {shlex.quote(ldif)} | ldapadd -x -D {ADMIN} -w {shlex.quote(PASSWORD)}")
