// This keeps to Java 8, the oldest release that is tested.
import java.util.ArrayList;

/** Programs that earn a piece of advice with some flags, and not with others. */
public class Scenes {
    static final int BLOCK_BYTES = 240, BLOCKS_PER_MIB = 4096;
    /** Advice needs a second, and a reading must follow the work. */
    static final long LEAST_MS = 1300, LINGER_MS = 450;
    static Object[] kept;
    static volatile Object sink;
    static volatile long total;

    /** Keeps so many MiB, and replaces a block in sixteen as it allocates. */
    static void churn(int keptMib, int mib) {
        kept = new byte[keptMib * BLOCKS_PER_MIB][BLOCK_BYTES];
        for (long i = 0; i < (long) mib * BLOCKS_PER_MIB; i++) {
            byte[] block = new byte[BLOCK_BYTES];
            sink = block;
            if (i % 16 == 0) {
                kept[(int) (i / 16 % kept.length)] = block;
            }
        }
    }

    /** Each block lives for as long as it takes to allocate a MiB. */
    static void requests(int mib) {
        byte[][] open = new byte[BLOCKS_PER_MIB][];
        for (int i = 0; i < mib * BLOCKS_PER_MIB; i++) {
            open[i % open.length] = new byte[BLOCK_BYTES];
        }
    }

    static void explicit(int calls) {
        kept = new Object[500_000][1];
        for (int i = 0; i < calls; i++) {
            System.gc();
        }
    }

    static void arrays(int kib, int count) {
        for (int i = 0; i < count; i++) {
            sink = new byte[kib * 1024];
        }
    }

    static long mix(int rounds) {
        long sum = total;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >>> 11) + i;
        }
        return sum;
    }

    /** One thread computes, while another fills the heap so many times. */
    static void loop(int fillings) {
        for (int i = 0; i < 50_000; i++) {
            total = mix(200);
        }
        Thread computing = new Thread(() -> {
            while (true) {
                total = mix(80_000_000);
            }
        });
        computing.setDaemon(true);
        computing.start();
        arrays(1, fillings * 20 * 1024);
    }

    static void leak() {
        ArrayList<byte[]> all = new ArrayList<>();
        while (true) {
            all.add(new byte[16 * 1024]);
        }
    }

    public static void main(String[] words) throws InterruptedException {
        long end = System.currentTimeMillis() + LEAST_MS;
        int first = words.length > 1 ? Integer.parseInt(words[1]) : 0;
        int second = words.length > 2 ? Integer.parseInt(words[2]) : 0;
        switch (words[0]) {
            case "churn": churn(first, second); break;
            case "requests": requests(first); break;
            case "explicit": explicit(first); break;
            case "arrays": arrays(first, second); break;
            case "loop": loop(first); break;
            case "leak": leak(); break;
            default: throw new IllegalArgumentException(words[0]);
        }
        Thread.sleep(Math.max(LINGER_MS, end - System.currentTimeMillis()));
    }
}
