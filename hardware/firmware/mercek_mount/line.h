// Lines such as "#V,1000,-250*CRC\n": a letter, integers, and the CRC-16/XMODEM of what lies
// between # and *, in four hexadecimal digits.

#pragma once

#include <Arduino.h>
#include <util/crc16.h>

struct Command {
  static const uint8_t MOST = 8;

  char letter;
  uint8_t count;
  int32_t values[MOST];

  bool is(char wanted, uint8_t wantedCount) const {
    return letter == wanted && count == wantedCount;
  }
};

inline uint16_t checksum(const char* text, const char* end) {
  uint16_t crc = 0;
  while (text < end) crc = _crc_xmodem_update(crc, *text++);
  return crc;
}

class LineReader {
 public:
  // True when `character` completes a sound line. A # always starts afresh.
  bool take(char character, Command& command) {
    if (character == '#') {
      length = 0;
    } else if (length < sizeof text && (character == '\n' || character == '\r')) {
      text[length] = '\0';
      const bool sound = parse(command);
      length = sizeof text;
      return sound;
    } else if (length < sizeof text) {
      text[length++] = character;
    }
    return false;
  }

 private:
  char text[96];
  uint8_t length = sizeof text;  // when full, it ignores all until the next #

  bool parse(Command& command) {
    if (length < 6) return false;
    const char* star = text + length - 5;
    char* next;
    if (*star != '*' || strtoul(star + 1, &next, 16) != checksum(text, star) || *next) return false;
    command.letter = text[0];
    command.count = 0;
    for (next = text + 1; *next == ',' && command.count < Command::MOST;) {
      command.values[command.count++] = strtol(next + 1, &next, 10);
    }
    return next == star;
  }
};

inline void writeLine(char letter, const int32_t* values, uint8_t count) {
  char text[128] = {letter};
  char* end = text + 1;
  for (uint8_t index = 0; index < count; index++) {
    *end++ = ',';
    end += strlen(ltoa(values[index], end, 10));
  }
  const uint16_t crc = checksum(text, end);
  *end++ = '*';
  for (int8_t shift = 12; shift >= 0; shift -= 4) *end++ = "0123456789ABCDEF"[crc >> shift & 15];
  *end++ = '\n';
  Serial.write('#');
  Serial.write(text, end - text);
}
