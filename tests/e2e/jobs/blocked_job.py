"""`blocked_job.py CASE` says "ready" and blocks until a line arrives. It exits with 0 if it noticed nothing.

Most calls go through ctypes, because Python would retry them and hide the harm.
"""

import ctypes
import fcntl
import mmap
import os
import random
import select
import signal
import socket
import struct
import sys
import tempfile
import threading
import time

from serving import allow_any_tracer

libc = ctypes.CDLL(None, use_errno=True)
DATA = random.Random(0).randbytes(250 * mmap.PAGESIZE)  # A pipe holds 16 pages, and may grow to 256.
PIECES = [DATA[:10], b"", DATA[10:600_000], DATA[600_000:]]
LONG_TIMEOUT = struct.pack("ll", 1000, 0)


def on_release(action, unused=None):
    """A child does it, so that the job keeps its single thread. It closes the `unused` descriptor."""
    if os.fork() == 0:
        try:
            libc.prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
            if unused is not None:
                os.close(unused)
            os.read(0, 1)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    print("ready", flush=True)


def checked(result):
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


def sending(send, ends=None):
    reader, writer = ends or [end.detach() for end in socket.socketpair()]

    def receive():
        with open(reader, "rb") as stream:
            assert stream.read() == DATA

    on_release(receive, unused=writer)
    sent = send(writer)
    assert sent == len(DATA), sent
    os.close(writer)


def write():
    sending(lambda fd: os.write(fd, DATA), os.pipe())


def writev():
    sending(lambda fd: os.writev(fd, PIECES), os.pipe())


def send():
    sending(lambda fd: libc.send(fd, DATA, len(DATA), 0))


def sendmsg():
    sending(lambda fd: socket.socket(fileno=os.dup(fd)).sendmsg(PIECES))


def sendfile():
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(DATA)
        sending(lambda fd: os.sendfile(fd, file.fileno(), 0, len(DATA)))


def write_whose_reader_leaves():
    reader, writer = os.pipe()
    on_release(lambda: None)
    os.close(reader)
    assert os.write(writer, DATA) == fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)


def write_until_a_signal():
    signal.signal(signal.SIGUSR1, lambda *_: None)
    _reader, writer = os.pipe()
    on_release(lambda: os.kill(os.getppid(), signal.SIGUSR1))
    assert os.write(writer, DATA) == fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)


def half_sent():
    ours, theirs = socket.socketpair()
    theirs.sendall(DATA[:1000])
    on_release(lambda: theirs.sendall(DATA[1000:]))
    return ours


def recv_all():
    assert half_sent().recv(len(DATA), socket.MSG_WAITALL) == DATA


def recvmsg_all():
    buffers = [bytearray(len(piece)) for piece in PIECES]
    assert half_sent().recvmsg_into(buffers, 0, socket.MSG_WAITALL)[0] == len(DATA)
    assert buffers == PIECES


def recv_with_timeout():
    ours, theirs = socket.socketpair()
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, LONG_TIMEOUT)
    on_release(lambda: theirs.send(b"x"))
    assert checked(libc.recv(ours.fileno(), ctypes.create_string_buffer(8), 8, 0)) == 1


def readable_on_release():
    reader, writer = os.pipe()
    on_release(lambda: os.write(writer, b"x"))
    return reader


def read():
    assert checked(libc.read(readable_on_release(), ctypes.create_string_buffer(8), 8)) == 1


def select_():
    assert select.select([readable_on_release()], [], [], 1000)[0]


def poll():
    request = ctypes.create_string_buffer(struct.pack("ihh", readable_on_release(), select.POLLIN, 0))
    assert checked(libc.poll(request, 1, 1_000_000)) == 1


def epoll_wait():
    with select.epoll() as poller:
        poller.register(readable_on_release())
        assert checked(libc.epoll_wait(poller.fileno(), ctypes.create_string_buffer(16), 1, 1_000_000)) == 1


def pythons_epoll():
    with select.epoll() as poller:
        poller.register(readable_on_release())
        assert poller.poll(1000)


def sigtimedwait():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    wanted = struct.pack("Q120x", 1 << signal.SIGUSR1 - 1)
    on_release(lambda: os.kill(os.getppid(), signal.SIGUSR1))
    assert checked(libc.sigtimedwait(wanted, None, LONG_TIMEOUT)) == signal.SIGUSR1


def semop():
    semaphore = checked(libc.semget(0, 1, 0o600))
    try:
        on_release(lambda: libc.semop(semaphore, struct.pack("Hhh", 0, 1, 0), 1))
        checked(libc.semop(semaphore, struct.pack("Hhh", 0, -1, 0), 1))
    finally:
        libc.semctl(semaphore, 0, 0)  # IPC_RMID


def sleep():
    class Woken(Exception):
        pass

    def wake(*_):
        raise Woken

    signal.signal(signal.SIGUSR1, wake)
    try:
        on_release(lambda: os.kill(os.getppid(), signal.SIGUSR1))
        time.sleep(1000)
    except Woken:
        return
    sys.exit("the sleep ended early")


def flock():
    with tempfile.NamedTemporaryFile() as held, open(held.name) as wanted:
        fcntl.flock(held, fcntl.LOCK_EX)
        on_release(lambda: fcntl.flock(held, fcntl.LOCK_UN))
        checked(libc.flock(wanted.fileno(), fcntl.LOCK_EX))


def waiting_for_a_fifo(open_it):
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(path := f"{folder}/fifo")
        on_release(lambda: os.open(path, os.O_WRONLY))
        open_it(path)


def open_():
    waiting_for_a_fifo(lambda path: checked(libc.open(path.encode(), os.O_RDONLY)))


def vfork():
    """The main thread cannot be stopped until its child has called exec."""

    def spawn(path):
        actions = [(os.POSIX_SPAWN_OPEN, 0, path, os.O_RDONLY, 0)]
        assert os.waitpid(os.posix_spawnp("sleep", ["sleep", "0.1"], {}, file_actions=actions), 0)[1] == 0

    threading.Thread(target=threading.Event().wait, daemon=True).start()
    waiting_for_a_fifo(spawn)


def join():
    thread = threading.Thread(target=os.read, args=[readable_on_release(), 1])
    thread.start()
    thread.join()


def mutex():
    lock, released = ctypes.create_string_buffer(64), readable_on_release()
    libc.pthread_mutex_lock(lock)
    threading.Thread(target=lambda: (os.read(released, 1), libc.pthread_mutex_unlock(lock))).start()
    assert libc.pthread_mutex_lock(lock) == 0


def splice_beside_a_thread():
    """Nothing completes a short splice, so it must not even be interrupted."""
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    source, filler = os.pipe()
    fcntl.fcntl(filler, fcntl.F_SETPIPE_SZ, len(DATA))
    os.write(filler, DATA)
    sending(lambda fd: os.splice(source, fd, len(DATA)))


allow_any_tracer()
(globals().get(sys.argv[1] + "_") or globals()[sys.argv[1]])()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
