//! Loopback and Unix sockets, inside and outside.

#![cfg(target_os = "linux")]

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use crate::rig::*;

pub fn connect_tcp(port: u16) -> String {
    perl(&format!(
        r#"socket(S, AF_INET, SOCK_STREAM, 0) and connect(S, pack_sockaddr_in({port}, INADDR_LOOPBACK))
            or die "connect 127.0.0.1:{port}: $!\n""#
    ))
}

pub fn connect_unix(path: &str) -> String {
    perl(&format!(
        r#"socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un("{path}"))
            or die "connect: {path}: $!\n""#
    ))
}

/// Listeners outside the sandbox, and for each a line that reaches it.
fn outside_servers(rig: &Rig) -> (impl Sized + use<>, [String; 5]) {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = tcp.local_addr().unwrap().port();
    let name = format!("neo-test-{port}");
    let listeners = (
        tcp,
        UnixListener::bind(rig.outside("stream")).unwrap(),
        UnixListener::bind(rig.project.root.join("within")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        UnixDatagram::bind(rig.outside("datagram")).unwrap(),
    );
    let datagram = r#"socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0)
        and send(A, "x", 0, pack_sockaddr_un("../datagram")) or die $!"#;
    let [outside, within, unnamed] =
        ["../stream", "within", &format!(r"\0{name}")].map(connect_unix);
    (listeners, [connect_tcp(port), outside, within, unnamed, perl(datagram)])
}

#[test]
fn outside_servers_cannot_be_reached() {
    at(ALL, |rig| {
        let (_listeners, lines) = outside_servers(&rig);
        rig.refuses(&lines.each_ref().map(String::as_str));

        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        rig.run(&format!("echo inside > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()));
        udp.send_to(b"outside", udp.local_addr().unwrap()).unwrap();
        let mut first = [0; 7];
        udp.recv(&mut first).unwrap();
        assert_eq!(&first, b"outside");
    });
}

#[test]
fn sockets_that_no_namespace_holds_cannot_be_made() {
    const AF_VSOCK: u8 = 40;
    at(ALL, |rig| {
        rig.refuses(&[&perl(&format!("socket(S, {AF_VSOCK}, SOCK_STREAM, 0) or die $!"))])
    });
}

#[test]
fn with_the_network_on_they_can_and_files_stay_confined() {
    at(ALL, |mut rig| {
        rig.policy.network = true;
        let (_listeners, lines) = outside_servers(&rig);
        for line in lines {
            rig.ok(&line);
        }
        rig.refuses(&["touch ~/new"]);
    });
}

#[test]
fn a_later_command_reaches_a_background_server_on_loopback() {
    at(FULL, |rig| {
        let mut server = rig.start(&perl(
            r#"$| = 1; $s = IO::Socket::INET->new(Listen => 5, LocalAddr => "127.0.0.1") or die $!;
               print $s->sockport, "\n"; print {$c} "hello\n" while $c = $s->accept"#,
        ));
        let port = rig.runtime.block_on(first_line(&mut server));
        // The next command gets new mounts, and must still share the network.
        rig.project.git(["config", "user.name", "Grace"]);
        assert_eq!(rig.ok(&format!("head -1 < /dev/tcp/127.0.0.1/{port}")), "hello");
    });
}

#[test]
fn a_later_command_reaches_a_background_server_on_a_unix_socket() {
    at(ALL, |rig| {
        if rig.ceiling.namespaces || rig.has_landlock(9) {
            let mut server = rig.start(&perl(
                r#"$| = 1; $s = IO::Socket::UNIX->new(Listen => 5, Local => "$ENV{TMPDIR}/s") or die $!;
                   print "ready\n"; sleep 300"#,
            ));
            rig.runtime.block_on(first_line(&mut server));
            rig.ok(&connect_unix("$ENV{TMPDIR}/s"));
        }
    });
}
