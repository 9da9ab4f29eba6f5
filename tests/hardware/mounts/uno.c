// An Uno under simavr, never faster than real time:  uno FIRMWARE.elf SERIAL_FD
//
// It writes "CYCLE NAME VALUE" for each edge on the motors' pins, for each line that reaches the
// board, and every 10 ms. It reads "NAME VALUE" orders, and echoes them in the same form.

#include <avr_ioport.h>
#include <avr_uart.h>
#include <fcntl.h>
#include <limits.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PINB = 0x23, DDRB, PORTB, PINC, DDRC, PORTC, PIND, DDRD, PORTD };
enum { CYCLES_PER_MS = 16000, BYTES_PER_MS = 11 };

static avr_t* avr;
static int serial, uart_full, stop_open, deaf, mute;
static long steps[2];
static long switch_at[2] = {LONG_MIN, LONG_MAX};  // pan's is at the low end, and tilt's the high

static void note(const char* name, long value) {
  printf("%llu %s %ld\n", (unsigned long long)avr->cycle, name, value);
}

static void on_pin(avr_irq_t* irq, uint32_t level, void* name) {
  const int axis = irq->irq - 2;
  if (level == irq->value) return;
  if (level && axis < 2) steps[axis] += avr->data[PORTD] >> (5 + axis) & 1 ? 1 : -1;
  note(name, level);
}

static void on_byte(avr_irq_t*, uint32_t value, void*) {
  const char byte = value;
  if (!mute && write(serial, &byte, 1) < 0) return;  // lost, as when nobody listens
}

static void on_flow(avr_irq_t* irq, uint32_t, void*) { uart_full = irq->irq == UART_IRQ_OUT_XOFF; }

static void do_not_sleep(avr_t*, avr_cycle_count_t) {}

static avr_irq_t* uart(int which) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which); }

static void quieten_uart(void) {
  uint32_t flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

static void take_order(void) {
  char line[64] = "", name[32];
  long value;
  const ssize_t got = read(STDIN_FILENO, line, sizeof line - 1);
  if (got == 0) exit(0);
  if (got < 0 || sscanf(line, "%31s %ld", name, &value) != 2) return;
  if (!strcmp(name, "stop_open")) stop_open = value;
  if (!strcmp(name, "deaf")) deaf = value;
  if (!strcmp(name, "mute")) mute = value;
  if (!strcmp(name, "pan_switch_at")) switch_at[0] = value;
  if (!strcmp(name, "tilt_switch_at")) switch_at[1] = value;
  if (!strcmp(name, "reset")) {
    avr_reset(avr);
    quieten_uart();
    uart_full = 0;
  }
  note(name, value);
}

static void carry_bytes(void) {
  static unsigned char byte, previous, letter;
  for (int count = 0; count < BYTES_PER_MS && !uart_full && read(serial, &byte, 1) == 1; count++) {
    if (deaf) continue;
    avr_raise_irq(uart(UART_IRQ_INPUT), byte);
    if (previous == '#') letter = byte;
    if (byte == '\n') note("line", letter);
    previous = byte;
  }
}

// An open contact reads high only if the firmware has switched its pull-up on.
static void set_contacts(void) {
  avr->data[PINC] = avr->data[PORTC] & stop_open;
  const int open = (steps[0] <= switch_at[0]) << 1 | (steps[1] >= switch_at[1]) << 2;
  avr->data[PINB] = avr->data[PORTB] & open;
}

int main(int count, char** arguments) {
  elf_firmware_t firmware = {.frequency = 1000 * CYCLES_PER_MS};
  if (count != 3 || elf_read_firmware(arguments[1], &firmware)) return 2;
  serial = atoi(arguments[2]);
  fcntl(serial, F_SETFL, O_NONBLOCK);
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);

  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->sleep = do_not_sleep;
  quieten_uart();
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, NULL);
  char* names[] = {[2] = "pan_step", [3] = "tilt_step", [5] = "pan_dir", [6] = "tilt_dir"};
  for (int pin = 0; pin < 7; pin++) {
    avr_irq_t* irq = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), pin);
    if (names[pin]) avr_irq_register_notify(irq, on_pin, names[pin]);
  }

  struct timespec due;
  for (long ms = 0;; ms++) {
    if (ms % 10 == 0) {
      note("outputs", avr->data[DDRB] << 16 | avr->data[DDRC] << 8 | avr->data[DDRD]);
      fflush(stdout);
      if (ms) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
      clock_gettime(CLOCK_MONOTONIC, &due);
      due.tv_sec += (due.tv_nsec + 10000000) / 1000000000;
      due.tv_nsec = (due.tv_nsec + 10000000) % 1000000000;
    }
    take_order();
    carry_bytes();
    set_contacts();
    for (const avr_cycle_count_t end = avr->cycle + CYCLES_PER_MS; avr->cycle < end;) {
      const int state = avr_run(avr);
      if (state == cpu_Done || state == cpu_Crashed) return 1;
    }
  }
}
