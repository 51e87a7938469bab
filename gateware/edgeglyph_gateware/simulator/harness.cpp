// Clocks the SoC, and stands in for what is wired to it: a serial port and a SPI flash.
//
// Usage: simulator PORT_FD CYCLES_PER_BIT IMAGE_OFFSET IMAGE_FILE
// Prints a line each time the SoC has started. A byte on standard input resets the SoC, and its end stops the run.

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <fstream>
#include <iterator>
#include <string>

#include "Vsoc.h"

// As strict as a Winbond chip: asleep at first, and deaf to quad reads until they are enabled.
struct Flash {
    std::string content;
    bool awake = false, quad_enabled = false, status_unlocked = false, last_clock = false;
    uint32_t clocks = 0, command = 0, argument = 0;
    uint8_t lines = 0xF;

    void step(bool deselect, bool clock, bool data) {
        if (deselect && clocks) {
            if (awake && clocks == 16 && command == 0x31 && status_unlocked) quad_enabled = argument & 2;
            status_unlocked = clocks == 8 && command == 0x50;
            awake |= clocks == 8 && command == 0xAB;
            clocks = command = argument = 0;
            lines = 0xF;
        } else if (!deselect && clock && !last_clock) {
            if (clocks < 8) command = command << 1 | data;
            else if (clocks < 32) argument = argument << 1 | data;
            clocks++;
        } else if (!deselect && !clock && last_clock && clocks >= 40 && awake) {
            uint32_t width = command == 0x3B ? 2 : command == 0x6B && quad_enabled ? 4 : 0;
            uint32_t bit = (clocks - 40) * width, address = argument + bit / 8;
            uint8_t byte = address < content.size() ? content[address] : 0xFF;
            if (width) lines = byte >> (8 - width - bit % 8) & ((1 << width) - 1);
        }
        last_clock = clock;
    }
};

struct SerialPort {
    int fd, cycles_per_bit;
    std::deque<uint8_t> to_soc;
    std::string from_soc;
    uint32_t sending = 0, receiving = 0;
    int send_timer = 0, receive_timer = 0, bits_to_receive = 0;

    bool next_level() {
        if (--send_timer <= 0) {
            send_timer = cycles_per_bit;
            sending >>= 1;
            if (!sending && !to_soc.empty()) sending = 0x200 | to_soc.front() << 1, to_soc.pop_front();
        }
        return !sending || sending & 1;
    }

    void sample(bool level) {
        if (!bits_to_receive) {
            if (!level) bits_to_receive = 9, receive_timer = cycles_per_bit * 3 / 2;
        } else if (!--receive_timer) {
            receive_timer = cycles_per_bit;
            if (--bits_to_receive) receiving = receiving >> 1 | level << 7;
            else from_soc += char(receiving);
        }
    }

    bool is_quiet() const { return !sending && !bits_to_receive && to_soc.empty(); }

    void exchange() {
        uint8_t buffer[4096];
        ssize_t count = read(fd, buffer, sizeof buffer);
        if (count > 0) to_soc.insert(to_soc.end(), buffer, buffer + count);
        if (!from_soc.empty() && (count = write(fd, from_soc.data(), from_soc.size())) > 0) from_soc.erase(0, count);
        if (from_soc.size() > 1 << 16) from_soc.clear();  // Nobody is reading.
    }
};

int main(int, char **arguments) {
    SerialPort port{std::stoi(arguments[1]), std::stoi(arguments[2])};
    std::ifstream image(arguments[4], std::ios::binary);
    Flash flash{std::string(std::stoul(arguments[3]), '\xFF') + std::string(std::istreambuf_iterator<char>(image), {})};
    Vsoc soc;
    const int kBatchCycles = 512, kResetCycles = 64;
    int reset_cycles = kResetCycles, quiet_cycles = 0;
    bool has_started = false;

    for (;;) {
        for (int cycle = 0; cycle < kBatchCycles; cycle++) {
            soc.reset = reset_cycles > 0;
            reset_cycles -= soc.reset;
            for (bool clock : {false, true}) {
                soc.clock = clock;
                soc.eval();
                flash.step(soc.flash_deselect, soc.flash_clock, soc.flash_out);
            }
            soc.flash_lines = flash.lines;
            soc.rx = port.next_level();
            port.sample(soc.tx);
            quiet_cycles = soc.listening && port.is_quiet() ? quiet_cycles + 1 : 0;
        }
        port.exchange();
        // Nothing can happen until a byte comes, so time stands still and costs nothing.
        bool is_idle = quiet_cycles >= kBatchCycles && port.is_quiet();
        if (soc.listening && !has_started) has_started = true, puts("started"), fflush(stdout);
        pollfd events[] = {{0, POLLIN}, {port.fd, short(POLLIN | (port.from_soc.empty() ? 0 : POLLOUT))}};
        poll(events, 2, is_idle ? -1 : 0);
        if (events[0].revents) {
            char byte;
            if (read(0, &byte, 1) <= 0) return 0;
            reset_cycles = kResetCycles, has_started = false;
        }
    }
}
