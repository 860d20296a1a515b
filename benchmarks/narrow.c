/* Preloaded on x86-64 Linux, this hides AVX and its successors from a process. Libraries then
 * choose 128-bit code with no int8 dot product, as on a Raspberry Pi 4, and run it at full speed.
 * Built with -DAVX2, it hides only AVX-512 and the int8 dot products.
 * The kernel makes each CPUID instruction fault, and the handler answers in its place. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (instruction[0] != 0x0f || instruction[1] != 0xa2) {
        signal(number, SIG_DFL); /* A real fault. */
        return;
    }
    unsigned leaf = registers[REG_RAX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, (unsigned)registers[REG_RCX], a, b, c, d);
    allow_cpuid(0);
#ifdef AVX2
    if (leaf == 7) a = c = d = 0, b &= bit_AVX2 | bit_BMI | bit_BMI2;
#else
    if (leaf == 1) c &= ~(bit_AVX | bit_FMA | bit_F16C);
    if (leaf == 7) a = b = c = d = 0; /* AVX2, AVX-512 and VNNI. */
#endif
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("--narrow needs a processor and kernel that can trap CPUID");
        exit(2);
    }
}
