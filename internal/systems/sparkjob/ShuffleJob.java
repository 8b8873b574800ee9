import java.io.File;
import java.io.FileWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Sums the distinct numbers among many repeats of 1 to 1000, which takes a shuffle. The answer is 500500.
 *
 * The driver compiles this with Janino, which is among Spark's jars. The executors never see the class, so it hands
 * them no function of its own. Janino knows neither generics nor lambdas.
 */
public class ShuffleJob {
    private static final int PARTITIONS = 4;

    public static void main(String[] args) throws Exception {
        List numbers = new ArrayList();
        for (int i = 0; i < 10000; i++) {
            numbers.add(Integer.valueOf(1 + i % 1000));
        }

        JavaSparkContext spark = new JavaSparkContext();
        long sum = 0;
        try {
            JavaRDD distinct = spark.parallelize(numbers, PARTITIONS).distinct();

            // Each task of the second stage takes a second, so that a fault can strike during it.
            List slowCopy = Arrays.asList(new String[] {"sh", "-c", "sleep 1; cat"});
            for (Object line : distinct.pipe(slowCopy).collect()) {
                sum += Long.parseLong((String) line);
            }
        } finally {
            spark.stop();
        }

        System.out.println("The answer is " + sum);

        // In a pod, the kubelet copies this file into the status.
        File terminationLog = new File("/dev/termination-log");
        if (terminationLog.exists()) {
            Writer message = new FileWriter(terminationLog);
            message.write(Long.toString(sum));
            message.close();
        }
    }
}
