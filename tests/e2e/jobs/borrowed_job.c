// `borrowed_job CASE` says "ready", and exits with 0 if the loan of its only thread has gone as it should.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>
#endif

static volatile sig_atomic_t isReleased, signalsItself;
static int pipeEnds[2];
static char bytes[1 << 22];

void* __libc_calloc(size_t count, size_t size);

// pthread_create calls this, and so it runs while the thread is borrowed.
void* calloc(size_t count, size_t size) {
    if (signalsItself && gettid() == getpid()) kill(getpid(), SIGUSR1);
    return __libc_calloc(count, size);
}

static void onSignal(int number) {
    if (number == SIGUSR1) isReleased = 1;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void sleepKeepsItsEnd(void) {
    struct timespec left = {1000, 0};
    const double start = seconds();
    assert(nanosleep(&left, &left) < 0 && isReleased);
    assert(seconds() - start + left.tv_sec + left.tv_nsec / 1e9 < 1000.5);
}

static void signalEnds(const char* call) {
    signalsItself = 1;
    struct epoll_event event;
    if (strcmp(call, "read") == 0) {
        assert(read(pipeEnds[0], bytes, 1) < 0 && errno == EINTR);
    } else if (strcmp(call, "epoll_wait") == 0) {
        assert(epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR);
    } else {
        assert(write(pipeEnds[1], bytes, sizeof bytes) == fcntl(pipeEnds[1], F_GETPIPE_SZ));
    }
    assert(isReleased);
}

// Every lane counts the rounds, in a register.
static void vectorsSurvive(void) {
    uint32_t rounds = 0;
#ifdef __ARM_FEATURE_SVE
    svuint32_t lanes = svdup_u32(0);
    for (; !isReleased; ++rounds) {
        lanes = svadd_n_u32_x(svptrue_b32(), lanes, 1);
        __asm__ volatile("" : "+w"(lanes));
    }
    assert(svminv(svptrue_b32(), lanes) == rounds && svmaxv(svptrue_b32(), lanes) == rounds);
#else
    uint32_t __attribute__((vector_size(32))) lanes = {0}, sums = {0};
    uint32_t sum = 0;
    for (; !isReleased; sum += ++rounds) sums += lanes += 1;
    for (int i = 0; i < 8; ++i) assert(lanes[i] == rounds && sums[i] == sum);
#endif
}

// The thread is often stopped just as a handler returns, which must not be taken for the end of its call.
static void handlersKeepReturning(void) {
    const int poller = epoll_create1(0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    for (struct epoll_event event; !isReleased;)
        assert(epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR);
}

int main(int count, char** words) {
    assert(count == 2 && pipe(pipeEnds) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const struct sigaction action = {.sa_handler = onSignal};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    puts("ready");
    fflush(stdout);
    if (strcmp(words[1], "sleep") == 0) {
        sleepKeepsItsEnd();
    } else if (strcmp(words[1], "vectors") == 0) {
        vectorsSurvive();
    } else if (strcmp(words[1], "handlers") == 0) {
        handlersKeepReturning();
    } else {
        signalEnds(words[1]);
    }
}
