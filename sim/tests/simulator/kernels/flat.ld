/* One image: the code, then the tables that it reaches from its own address. */
SECTIONS {
  .text 0 : { *(.text*) *(.rodata*) }
  /DISCARD/ : { *(.note) }
}
