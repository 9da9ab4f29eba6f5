// Mercek's pan-tilt mount: an Arduino Uno and two step/direction drivers such as the TB6600.
// docs/tracker-hardware.md gives the wiring and the protocol.
//
// All that stops the motors runs in the timer's interrupt, so it does not depend on loop().

#include <Arduino.h>
#include <avr/sleep.h>
#include <util/atomic.h>

#include "axis.h"
#include "line.h"

const uint8_t PROTOCOL = 1;
const uint8_t REPORT_MS = 20;
const uint8_t WATCHDOG_MS = 250;
const uint8_t STOP_BIT = _BV(PC0);  // A0, held low by a normally closed button

Axis pan(_BV(PD2), _BV(PD5), _BV(PB1));   // step on D2, direction on D5, end switch on D9
Axis tilt(_BV(PD3), _BV(PD6), _BV(PB2));  // D3, D6 and D10
Contact stopButton;
LineReader reader;

// loop() touches these, and the axes, only in atomic blocks.
bool stopped = false;  // the emergency stop's latch
uint8_t quietMs = 0;
uint16_t clockMs = 0;
volatile bool reportDue = false;

uint16_t session = 0;  // chosen by the host, so 0 in a report marks a reset
uint8_t homingAttempt = 0;

void halt() {
  pan.drive(0);
  tilt.drive(0);
}

void everyMillisecond() {
  stopped |= stopButton.sample(PINC & STOP_BIT);
  if (stopped) {
    pan.cut();
    tilt.cut();
  }
  if (quietMs < WATCHDOG_MS) {
    quietMs++;
  } else {
    halt();
  }
  clockMs++;
  static uint8_t sinceReportMs = 0;
  if (++sinceReportMs == REPORT_MS) {
    sinceReportMs = 0;
    reportDue = true;
  }
}

ISR(TIMER1_COMPA_vect) {
  pan.tick();
  tilt.tick();
  static uint8_t ticks = 0;
  switch (++ticks) {  // the slower jobs take a tick each, so that none overruns one
    case 1:
      pan.ramp();
      break;
    case 2:
      tilt.ramp();
      break;
    case TICKS_PER_S / 1000:
      ticks = 0;
      everyMillisecond();
  }
}

void obey(const Command& command) {
  const int32_t* values = command.values;
  const bool mayMove = session && !stopped;
  if (command.is('C', 8) && values[2] > 0 && values[5] > 0) {
    session = values[0];
    stopped |= values[1] != 0;
    homingAttempt = 0;
    pan.configure(values[2], values[3], values[4]);
    tilt.configure(values[5], values[6], values[7]);
  } else if (command.is('V', 2) && mayMove) {
    pan.drive(values[0]);
    tilt.drive(values[1]);
    quietMs = 0;
  } else if (command.is('M', 1) && mayMove) {
    if (homingAttempt != values[0]) {
      homingAttempt = values[0];
      pan.home();
      tilt.home();
    }
    quietMs = 0;
  } else if (command.is('H', 0)) {
    halt();
  } else if (command.is('R', 0) && !stopButton.open) {
    stopped = false;
  }
}

void report() {
  int32_t values[10];
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    values[2] = clockMs;
    values[3] = pan.steps;
    values[4] = tilt.steps;
    values[5] = pan.speed;
    values[6] = tilt.speed;
    values[7] = stopped | (pan.homing() || tilt.homing()) << 1 | (pan.homed && tilt.homed) << 2;
    values[8] = uint8_t(pan.switchHits + tilt.switchHits);
  }
  values[0] = PROTOCOL;
  values[1] = session;
  values[9] = homingAttempt;
  writeLine('P', values, 10);
}

void setup() {
  pan.begin();
  tilt.begin();
  PORTC |= STOP_BIT;  // the pull-up makes a cut wire read as a pressed button
  Serial.begin(115200);
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS10);  // count to OCR1A at the full clock
  OCR1A = F_CPU / TICKS_PER_S - 1;
  TCNT1 = 0;
  TIMSK1 = _BV(OCIE1A);
}

void loop() {
  Command command;
  if (Serial.available() && reader.take(Serial.read(), command)) {
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { obey(command); }
  }
  if (reportDue) {
    reportDue = false;
    report();
  }
  if (!Serial.available()) sleep_mode();  // until the next interrupt
}
