/* Data among code, in each way that it can be found. All of it decodes as instructions. A function
 * that ends in _at gives byte %rdi of its table, and one that ends in _table gives the table. */
#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define TABLE .byte 0x50, 0x51, 0x52, 0x53, 0x54, 0x55, 0x56, 0x57

    .text

BEGIN(absolute_at)
#ifdef __PIE__
    lea 1f(%rip), %rax
    movzbl (%rax,%rdi), %eax
#else
    movzbl 1f(%rdi), %eax
#endif
    ret
1:  TABLE
END(absolute_at)

BEGIN(returned_table)
#ifdef __PIE__
    lea 1f(%rip), %rax
#else
    mov $1f, %eax
#endif
    ret
1:  TABLE
END(returned_table)

/* No operand names this one. */
BEGIN(computed_table)
    lea computed_table(%rip), %rax
    xor $1, %rax
    xor $1, %rax
    add $1f - computed_table, %rax
    ret
1:  TABLE
END(computed_table)

BEGIN(jumped_over_table)
    jmp 2f
1:  TABLE
2:  lea 1b(%rip), %rax
    ret
END(jumped_over_table)

BEGIN(after_call_table)
    call 1f
    TABLE
1:  pop %rax
    ret
END(after_call_table)

BEGIN(after_abort_table)
    lea 1f(%rip), %rax
    test %rax, %rax
    jz 2f
    ret
2:  call abort@PLT
1:  TABLE
END(after_abort_table)

BEGIN(beside_labels_at)
    lea 2f(%rip), %rdx
    jmp *%rdx
2:  mov .Lbeside_labels(%rip), %rax
    movzbl (%rax,%rdi), %eax
    ret
.Lbeside:
    TABLE
END(beside_labels_at)

BEGIN(between_functions_table)
    lea 1f(%rip), %rax
    ret
END(between_functions_table)
1:  TABLE

BEGIN(typed_as_function)
    TABLE
END(typed_as_function)

    .p2align 3
BEGIN(like_padding_table)
    lea 1f(%rip), %rax
    ret
1:  .fill 8, 1, 0x90
END(like_padding_table)

BEGIN(holder)
    ret
.Lpointed_to:
    TABLE
    .globl labelled
labelled:
    TABLE
END(holder)

/* Each returns 0x53525150, and is read from its second byte. */
    .irp name, read_directly, read_in_loop, read_by_callee, read_by_libc, read_through_data
BEGIN(\name)
    mov $0x53525150, %eax
    ret
END(\name)
    .endr

/* Code that only a computed jump reaches looks like data, and must still run. */
BEGIN(hidden_code)
    lea 1f(%rip), %rax
    add $2f - 1f, %rax
    mov %edi, %ecx
1:  jmp *%rax
2:  inc %ecx
    call read_directly
    mov %ecx, %eax
    ret
END(hidden_code)

    .data
    .p2align 3
    .globl pointer_in_data
pointer_in_data:
    .quad .Lpointed_to
.Lbeside_labels:
    .quad .Lbeside

    .section .note.GNU-stack, "", @progbits
