/* What only hand-written code does. Functions named data_* hold data, and must not be copied. */
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text

BEGIN(short_branches)
    mov %edi, %ecx
    xor %eax, %eax
    jrcxz 2f
1:  add %ecx, %eax
    loop 1b
2:  mov $5, %ecx
3:  cmp %edi, %ecx
    loopne 3b
    add %ecx, %eax
    jecxz 4f
    inc %eax
4:  ret
END(short_branches)

BEGIN(increment)
    inc %edi
    ret
END(increment)

BEGIN(call_through_stack)
    lea increment(%rip), %r11
    push %r11
    call *(%rsp)
    push %rdi
    call *8(%rsp)
    mov %r11, -8(%rsp)
    call *-8(%rsp)
    notrack call *%r11
    add $16, %rsp
    lea 1f(%rip), %rax
    mov %rax, -8(%rsp)
    jmp *-8(%rsp)
1:  mov %edi, %eax
    ret
END(call_through_stack)

/* Return sites with two bytes of room, and with one. */
BEGIN(tiny_returns)
    lea increment(%rip), %rdx
    call *%rdx
    call *%rdx
    call *%rdx
    call 1f
    ret
1:  mov %edi, %eax
    ret
END(tiny_returns)

BEGIN(keeps_flags_and_red_zone)
    mov %rdi, -8(%rsp)
    mov %rdi, -128(%rsp)
    mov $100, %eax
    cmp $4, %edi
    je 1f
    jmp 1f
1:  adc -8(%rsp), %eax
    add -128(%rsp), %eax
    ret
END(keeps_flags_and_red_zone)

/* Each table below decodes as instructions, so only its use gives it away. */
BEGIN(data_read_directly)
    mov 1f(%rip), %eax
    ret
1:  .long 0x53525150
END(data_read_directly)

BEGIN(data_behind_lea)
    lea 1f(%rip), %rax
    mov %edi, %edi
    movzbl (%rax,%rdi), %eax
    ret
1:  .byte 0x50, 0x51, 0x52, 0x53, 0x54, 0x55, 0x56, 0x57
END(data_behind_lea)

BEGIN(data_as_jump_table)
    lea 1f(%rip), %rdx
    and $1, %edi
    movzbl (%rdx,%rdi), %eax
    lea 2f(%rip), %rdx
    add %rdx, %rax
    jmp *%rax
2:  inc %edi
3:  mov %edi, %eax
    jmp .Lshared_end
1:  .byte 0, 3b - 2b
END(data_as_jump_table)

BEGIN(data_for_another)
    ret
.Lconstant:
    .long 0x57565554
END(data_for_another)

/* Code that is not copied enters it in its first five bytes. */
BEGIN(reads_other_function)
    xor %eax, %eax
.Lshared_end:
    add .Lconstant(%rip), %eax
    ret
END(reads_other_function)

/* Gives every register but %rsp a value that follows from the argument, and crashes. */
BEGIN(finish)
    mov %edi, %edi
    .set offset, 0
    .irp register, rax, rcx, rdx, rbx, rbp, rsi, r8, r9, r10, r11, r12, r13, r14, r15
    .set offset, offset + 1
    lea offset(%rdi,%rdi,8), %\register
    .endr
    ud2
END(finish)

    .section .note.GNU-stack, "", @progbits
