#ifdef __x86_64__

#include <dlfcn.h>
#include <sys/prctl.h>

#include "capture/processor/machine_code.h"
#include "capture/processor/processor.h"

static_assert(RTLD_NOW == 2 && SYS_prctl == 157 && PR_SET_NAME == 15 && SYS_nanosleep == 35 &&
              vramscope::processor::kLargestPage == 4096);

asm(VRAMSCOPE_LOADER_OFFSETS R"(
    .pushsection .rodata
    .intel_syntax noprefix
    .set .Ldata, .Lloader + 4096
    .globl vramscope_loader_start, vramscope_loader_end
vramscope_loader_start:
.Lloader:
    endbr64
    push rbx
    lea rbx, [rip + .Ldata]
    mov eax, 157
    mov edi, 15
    lea rsi, [rbx + .LthreadName]
    syscall                                 # prctl(PR_SET_NAME, threadName)
    mov rdi, [rbx + .Lthread]
    call [rbx + .LpthreadDetach]
    lea rdi, [rip + .LbeforeFork]
    lea rsi, [rip + .LafterForkInParent]
    lea rdx, [rip + .LafterForkInChild]
    xor ecx, ecx
    call [rbx + .LregisterAtfork]
    lock inc dword ptr [rbx + .LisLoading]
1:  call .LtakeNap                          # At least once, for a fork that began without our handlers.
    cmp dword ptr [rbx + .LforksUnderWay], 0
    jg 1b
    lea rdi, [rbx + .Llibrary]
    mov esi, 2
    call [rbx + .Ldlopen]                   # dlopen(library, RTLD_NOW)
    test rax, rax
    jz 2f
    mov rdi, rax
    lea rsi, [rbx + .Lentry]
    call [rbx + .Ldlsym]
    test rax, rax
    jz 2f
    mov dword ptr [rbx + .LisLoading], 0    # Before glibc 2.36, a waiting fork would block its pthread_atfork.
    call rax
    mov qword ptr [rbx + .Loutcome], 1
    pop rbx
    ret
2:  call [rbx + .Ldlerror]
    mov dword ptr [rbx + .LisLoading], 0
    test rax, rax
    jz 4f
    mov rsi, rax
    lea rdi, [rbx + .Lerror]
    mov ecx, .Llibrary - .Lerror - 1
3:  lodsb
    stosb
    test al, al
    loopnz 3b
4:  mov qword ptr [rbx + .Loutcome], 2
    pop rbx
    ret

.LbeforeFork:
    endbr64
    lock inc dword ptr [rip + .Ldata + .LforksUnderWay]
    cmp dword ptr [rip + .Ldata + .LisLoading], 0
    je 5f
    lock dec dword ptr [rip + .Ldata + .LforkNapsLeft]
    js 5f
    lock dec dword ptr [rip + .Ldata + .LforksUnderWay]
    call .LtakeNap
    jmp .LbeforeFork
5:  ret
.LafterForkInParent:
    endbr64
    lock dec dword ptr [rip + .Ldata + .LforksUnderWay]
    ret
.LafterForkInChild:
    endbr64
    mov dword ptr [rip + .Ldata + .LisLoading], 0
    ret
.LtakeNap:
    mov eax, 35
    lea rdi, [rip + .Ldata + .Lnap]
    xor esi, esi
    syscall                                 # nanosleep(&nap, nullptr)
    ret
vramscope_loader_end:
    .att_syntax
    .popsection
)");

asm(R"(
    .pushsection .rodata
    .intel_syntax noprefix
    .globl vramscope_completion_start, vramscope_completion_end
vramscope_completion_start:
0:  syscall
    test rax, rax
    jns 1f
    xor eax, eax            # After some progress, the kernel too gives the count and not the error.
1:  lea rcx, [rip + 0b + 4096]
    add rax, [rcx]
    mov rdi, [rcx + 16]
    mov rsi, [rcx + 24]
    mov rdx, [rcx + 32]
    mov r10, [rcx + 40]
    mov r8, [rcx + 48]
    mov r9, [rcx + 56]
    jmp [rcx + 64]
vramscope_completion_end:
    .att_syntax
    .popsection
)");

#endif
