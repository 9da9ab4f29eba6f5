// One motor. Speeds are in thousandths of a step a second, so an acceleration in steps/s² is
// also the change of speed in one millisecond.

#pragma once

#include <Arduino.h>

// A pulse, the gap after it, and the direction's set-up and hold each last a tick of 50 µs or more.
// The TB6600 chip needs 2.2 µs, but modules with slow optocouplers have needed 30 µs.
const int32_t TICKS_PER_S = 20000;
const int32_t ONE_STEP = TICKS_PER_S * 1000;  // what a speed sums to over a step's ticks
const int32_t TOP_SPEED = ONE_STEP / 2;
const int32_t STEP_DUE = ONE_STEP / 4 * 3;  // past the half, or a motor near rest would chatter

// A normally closed contact. Two samples must agree, since motor cables induce spikes.
class Contact {
 public:
  bool open = false;

  bool sample(bool high) {
    if (high == wasHigh) open = high;
    wasHigh = high;
    return open;
  }

 private:
  bool wasHigh = false;
};

class Axis {
 public:
  int32_t steps = 0;
  int32_t speed = 0;
  uint8_t switchHits = 0;  // each stops the motor dead, which may lose steps
  bool homed = false;

  // The step and direction pins are on port D, and the end switch on port B.
  Axis(uint8_t step, uint8_t direction, uint8_t end)
      : stepBit(step), directionBit(direction), switchBit(end) {}

  void begin() {
    DDRD |= stepBit | directionBit;
    PORTB |= switchBit;
  }

  // The sign of `towardsSwitch` says which end the switch is at. 0 means that there is none.
  void configure(int32_t stepsPerS2, int32_t towardsSwitch, int32_t stepsPerTurn) {
    acceleration = stepsPerS2;
    seekSpeed = constrain(towardsSwitch, -TOP_SPEED, TOP_SPEED);
    turnSteps = stepsPerTurn;
    drive(0);
  }

  void drive(int32_t wanted) {
    target = constrain(wanted, -TOP_SPEED, TOP_SPEED);
    stage = DRIVING;
  }

  void home() {
    homed = false;
    if (seekSpeed) enter(SEEKING, seekSpeed);
  }

  bool homing() const { return stage != DRIVING; }

  void cut() {
    drive(0);
    speed = phase = 0;
  }

  __attribute__((always_inline)) void tick() {
    phase += speed;
    if (PORTD & stepBit) {
      PORTD &= ~stepBit;
    } else if (phase >= STEP_DUE || phase <= -STEP_DUE) {
      const bool forwards = phase > 0;
      if (forwards != bool(PORTD & directionBit)) {
        PORTD ^= directionBit;
      } else {
        PORTD |= stepBit;
        phase -= forwards ? ONE_STEP : -ONE_STEP;
        steps += forwards ? 1 : -1;
      }
    }
  }

  // Once a millisecond.
  void ramp() {
    const bool pressed = endSwitch.sample(PINB & switchBit) && seekSpeed;
    if (homing()) {
      seek(pressed);
    } else if (pressed) {
      if (towardsSwitch(speed)) {
        cut();
        switchHits++;
      }
      if (towardsSwitch(target)) target = 0;
    }
    speed += constrain(target - speed, -acceleration, acceleration);
  }

 private:
  enum Stage : uint8_t { DRIVING, SEEKING, LEAVING };

  const uint8_t stepBit, directionBit, switchBit;
  int32_t phase = 0, target = 0, acceleration = 0;
  int32_t seekSpeed = 0, turnSteps = 0, stageBegan = 0;
  Stage stage = DRIVING;
  Contact endSwitch;

  bool towardsSwitch(int32_t some) const { return seekSpeed > 0 ? some > 0 : some < 0; }

  void enter(Stage next, int32_t wanted) {
    stage = next;
    target = wanted;
    stageBegan = steps;
  }

  // Home is where the switch closes again, as the motor leaves it slowly.
  void seek(bool pressed) {
    const int32_t gone = seekSpeed > 0 ? steps - stageBegan : stageBegan - steps;
    if (stage == SEEKING && pressed) {
      enter(LEAVING, -(seekSpeed >> 2));
    } else if (stage == LEAVING && !pressed && !towardsSwitch(speed)) {
      steps = 0;
      homed = true;
      drive(0);
    } else if (gone > turnSteps || -gone > turnSteps >> 5) {
      drive(0);  // no switch within a turn, or one that stays open, as with a cut wire
    }
  }
};
