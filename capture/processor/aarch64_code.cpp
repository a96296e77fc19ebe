#ifdef __aarch64__

#include <dlfcn.h>
#include <sys/prctl.h>

#include "capture/processor/machine_code.h"
#include "capture/processor/processor.h"

static_assert(RTLD_NOW == 2 && SYS_prctl == 167 && PR_SET_NAME == 15 && SYS_nanosleep == 101 &&
              vramscope::processor::kLargestPage == 65536);

// Its page is not guarded, so it needs no landing pads. Each `add_to` is a full barrier, as a locked
// instruction is on x86-64: the loader and a fork each announce themselves, and then look for the other.
asm(VRAMSCOPE_LOADER_OFFSETS R"(
    .pushsection .rodata
    .macro add_to field, amount             // Leaves the data's address in x9, and the sum in w11.
    adr x9, .Lloader + 65536
    add x10, x9, \field
9:  ldxr w11, [x10]
    add w11, w11, \amount
    stlxr w12, w11, [x10]
    cbnz w12, 9b
    dmb ish
    .endm
    .macro call_through field
    ldr x9, [x19, \field]
    blr x9
    .endm

    .balign 4
    .globl vramscope_loader_start, vramscope_loader_end
vramscope_loader_start:
.Lloader:
    stp x29, x30, [sp, -32]!
    mov x29, sp
    str x19, [sp, 16]
    adr x19, .Lloader + 65536
    mov x0, 15
    add x1, x19, .LthreadName
    mov x8, 167
    svc 0                                   // prctl(PR_SET_NAME, threadName)
    ldr x0, [x19, .Lthread]
    call_through .LpthreadDetach
    adr x0, .LbeforeFork
    adr x1, .LafterForkInParent
    adr x2, .LafterForkInChild
    mov x3, 0
    call_through .LregisterAtfork
    add_to .LisLoading, 1
1:  bl .LtakeNap                            // At least once, for a fork that began without our handlers.
    ldr w0, [x19, .LforksUnderWay]
    cmp w0, 0
    b.gt 1b
    dmb ish
    add x0, x19, .Llibrary
    mov x1, 2
    call_through .Ldlopen                   // dlopen(library, RTLD_NOW)
    cbz x0, 2f
    add x1, x19, .Lentry
    call_through .Ldlsym
    cbz x0, 2f
    add_to .LisLoading, -1                  // Before glibc 2.36, a waiting fork would block its pthread_atfork.
    blr x0
    mov x0, 1
    b 5f
2:  call_through .Ldlerror
    add_to .LisLoading, -1
    cbz x0, 4f
    add x1, x19, .Lerror
    add x2, x19, .Llibrary - 1
3:  ldrb w3, [x0], 1
    strb w3, [x1], 1
    cbz w3, 4f
    cmp x1, x2
    b.lo 3b
4:  mov x0, 2
5:  add x1, x19, .Loutcome
    stlr x0, [x1]
    ldr x19, [sp, 16]
    ldp x29, x30, [sp], 32
    ret

.LbeforeFork:
    mov x15, x30                            // A system call keeps it.
6:  add_to .LforksUnderWay, 1
    add x10, x9, .LisLoading
    ldar w11, [x10]
    cbz w11, 7f
    add_to .LforkNapsLeft, -1
    tbnz w11, 31, 7f
    add_to .LforksUnderWay, -1
    bl .LtakeNap
    b 6b
7:  ret x15
.LafterForkInParent:
    add_to .LforksUnderWay, -1
    ret
.LafterForkInChild:
    adr x9, .Lloader + 65536
    str wzr, [x9, .LisLoading]
    ret
.LtakeNap:
    adr x0, .Lloader + 65536 + .Lnap
    mov x1, 0
    mov x8, 101
    svc 0                                   // nanosleep(&nap, nullptr)
    ret
vramscope_loader_end:
    .popsection
)");

// It keeps the flags, and all registers but x17. Unlike `br`, `ret` needs no landing pad in the job's code.
asm(R"(
    .pushsection .rodata
    .balign 4
    .globl vramscope_completion_start, vramscope_completion_end
vramscope_completion_start:
0:  svc 0
    tbz x0, 63, 1f
    mov x0, 0               // After some progress, the kernel too gives the count and not the error.
1:  adr x17, 0b + 65536
    ldp x1, x8, [x17]
    add x0, x0, x1
    ldp x1, x2, [x17, 24]
    ldp x3, x4, [x17, 40]
    ldp x5, x17, [x17, 56]
    ret x17
vramscope_completion_end:
    .popsection
)");

#endif
